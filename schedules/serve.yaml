# The secret holds CATALOG_STORE, credentials that can read the bucket, and CATALOG_SERVE_TOKEN:
#   kubectl create secret generic gpuhunt-catalog-serve --from-env-file=serve.env
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpuhunt-catalog
spec:
  replicas: 2 # They share nothing but the bucket.
  selector:
    matchLabels: { app: gpuhunt-catalog }
  template:
    metadata:
      labels: { app: gpuhunt-catalog }
    spec:
      containers:
        - name: serve
          image: gpuhunt-catalog # Built from schedules/Dockerfile, and pushed to your registry.
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          envFrom:
            - secretRef:
                name: gpuhunt-catalog-serve
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe: # It listens only once it has tried to read the catalog.
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            runAsNonRoot: true
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: tmp # The cache of the bucket.
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: gpuhunt-catalog
spec:
  selector: { app: gpuhunt-catalog }
  ports:
    - { name: http, port: 80, targetPort: http }
