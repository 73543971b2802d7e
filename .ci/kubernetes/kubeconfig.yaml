apiVersion: v1
kind: Config
current-context: test
contexts:
  - name: test
    context: {cluster: test, user: admin}
clusters:
  - name: test
    cluster: {server: "https://10.200.0.1", certificate-authority: /run/cluster/cert.pem}
users:
  - name: admin
    user: {client-certificate: /run/cluster/cert.pem, client-key: /run/cluster/key.pem}
