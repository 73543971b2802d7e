# A broker in the namespace cap, whose calls run as pods in cap-jobs. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - jobs.yaml
  - broker.yaml

# The image that you built from the Dockerfile.
images:
  - name: cap
    newName: registry.example/cap

configMapGenerator:
  - name: cap-settings
    namespace: cap
    literals:
      # The broker pushes here, and nodes pull from here.
      - CAP_KUBE_REGISTRY=registry.example/cap-jobs
      - CAP_KUBE_NAMESPACE=cap-jobs
