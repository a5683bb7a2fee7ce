name: train
resources:
  accelerators: H100:8
  image_id: docker:pytorch/pytorch
  disk_size: 200
secrets:
  HF_TOKEN:
setup: pip install -r requirements.txt
run: python train.py
