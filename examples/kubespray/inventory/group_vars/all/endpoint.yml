---
# kubespray's own variables: the one source for the VIP, the DNS name and the API server's certificate.
loadbalancer_apiserver:
  address: 192.0.2.100
  port: 6443
apiserver_loadbalancer_domain_name: api.prod.example.com
loadbalancer_apiserver_localhost: false
