apiVersion: v1
kind: Namespace
metadata:
  name: cap
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: cap, namespace: cap}
---
# Headless, because each broker has its own tokens and log: call cap-0.cap.cap.svc.
apiVersion: v1
kind: Service
metadata: {name: cap, namespace: cap}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: cap}
  ports:
    - {name: https, port: 7411}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cap, namespace: cap}
spec:
  # Read docs/scaling.md before adding more.
  replicas: 1
  serviceName: cap
  selector:
    matchLabels: {app.kubernetes.io/name: cap}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cap}
    spec:
      serviceAccountName: cap
      # Its variables, such as CAP_PORT, would look like settings.
      enableServiceLinks: false
      # The drain, and then time to write the receipts of what it cancels.
      terminationGracePeriodSeconds: 150
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        # Otherwise each start would open the signing key to the group, and alter stored roots.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cap
          image: cap
          args: [serve, "--listen=:7411", --tls-cert=/etc/cap/tls/tls.crt, --tls-key=/etc/cap/tls/tls.key, --drain=125s]
          envFrom:
            - configMapRef: {name: cap-settings}
          env:
            - {name: CAP_HOME, value: /var/lib/cap/home}
            - {name: REGISTRY_AUTH_FILE, value: /etc/cap/registry/.dockerconfigjson}
          ports:
            - {name: https, containerPort: 7411}
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 2
            timeoutSeconds: 2
          # WASM modules and built-ins run here, not in pods of their own.
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/cap}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/cap/tls, readOnly: true}
            - {name: registry, mountPath: /etc/cap/registry, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: tls, secret: {secretName: cap-tls}}
        - {name: registry, secret: {secretName: cap-registry, optional: true}}
  volumeClaimTemplates:
    # The log needs a block device or a local disk, not NFS.
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
