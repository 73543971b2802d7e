apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
tlsCertFile: /run/cluster/cert.pem
tlsPrivateKeyFile: /run/cluster/key.pem
authentication:
  x509: {clientCAFile: /run/cluster/cert.pem}
cgroupDriver: cgroupfs
podPidsLimit: 1024
# Tests start many pods at once.
serializeImagePulls: false
registryPullQPS: 0
nodeStatusUpdateFrequency: 2s
# The rest keeps the kubelet away from the host.
volumePluginDir: /var/lib/kubelet/volume-plugins
resolvConf: ""
oomScoreAdj: 0
failSwapOn: false
makeIPTablesUtilChains: false
enforceNodeAllocatable: []
evictionHard: {memory.available: "0%"}
