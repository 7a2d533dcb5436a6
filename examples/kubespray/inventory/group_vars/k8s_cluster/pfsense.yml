---
# The firewall's address and login come from PFSENSE_URL, PFSENSE_PASSWORD and PFSENSE_SSLCAFILE.
pfsense_owner: prod
pfsense_haproxy_enable: true
pfsense_apiserver_enabled: true
pfsense_apiserver_interface: lan
pfsense_apiserver_pass_rule: true
