# The secret holds CATALOG_STORE, the bucket's credentials and the providers' keys:
#   kubectl create secret generic gpuhunt-catalog --from-env-file=catalog.env
apiVersion: batch/v1
kind: CronJob
metadata:
  name: gpuhunt-catalog
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 1800
  jobTemplate:
    spec:
      activeDeadlineSeconds: 2700
      backoffLimit: 0 # The next hour is the retry.
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: collect
              image: gpuhunt-catalog # Built from schedules/Dockerfile, and pushed to your registry.
              args: [schedule, --once, --json-logs]
              envFrom:
                - secretRef:
                    name: gpuhunt-catalog
              resources:
                requests: { cpu: 500m, memory: 1Gi }
                limits: { memory: 4Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                runAsNonRoot: true
              volumeMounts:
                - { name: tmp, mountPath: /tmp }
          volumes:
            - name: tmp
              emptyDir: {}
