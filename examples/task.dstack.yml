type: task
name: train
image: pytorch/pytorch
commands:
  - python train.py
resources:
  gpu: H100:8
  memory: 512GB..
max_price: 30
volumes:
  - name: my-volume
    path: /my_data
