apiVersion: v1
kind: PersistentVolume
metadata: {name: cap}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 20Gi}
  local: {path: /var/lib/cap-volume}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/os, operator: Exists}]
