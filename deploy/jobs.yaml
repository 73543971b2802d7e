# Where calls run, and all that a broker may do in the cluster.
apiVersion: v1
kind: Namespace
metadata:
  # Keep nothing else here: whoever can make a pod can read its namespace's secrets.
  name: cap-jobs
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: cap, namespace: cap-jobs}
rules:
  - apiGroups: [""]
    resources: [pods]
    # list resumes a watch and finds leftovers, and patch shortens a deadline.
    verbs: [create, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods/attach]
    # A WebSocket opens with a GET, which newer servers also authorize as create.
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: cap, namespace: cap-jobs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cap}
subjects:
  - {kind: ServiceAccount, name: cap, namespace: cap}
---
# A second wall, where the network plugin enforces it. No receipt relies on it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all, namespace: cap-jobs}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: cap, namespace: cap-jobs}
spec:
  hard: {pods: "100", limits.memory: 64Gi}
