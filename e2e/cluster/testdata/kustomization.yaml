# deploy/, with only what its user must supply: an image, a registry and a disk.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../deploy
  - volume.yaml
images:
  - {name: registry.example/cap, newName: localhost/cap, newTag: test}
configMapGenerator:
  - name: cap-settings
    namespace: cap
    behavior: merge
    literals:
      - CAP_KUBE_REGISTRY=10.200.0.1:5000/cap-jobs
      - CAP_INSECURE_REGISTRY=10.200.0.1:5000
      - CAP_REGISTRY_MIRROR=10.200.0.1:5000
