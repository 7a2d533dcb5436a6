---
# awx --conf.format yaml import < credential-types.yml
credential_types:
  - name: pfSense
    kind: cloud
    description: A pfSense account with the privilege "System - HA node sync"
    natural_key: {type: credential_type, name: pfSense, kind: cloud}
    inputs:
      fields:
        - id: url
          label: URL
          type: string
          help_text: The address of the GUI, such as https://firewall.example.com
        - id: username
          label: User name
          type: string
          help_text: By default admin
        - id: password
          label: Password
          type: string
          secret: true
        - id: ca_certificate
          label: CA certificate
          type: string
          multiline: true
          help_text: PEM text. By default the system's CAs are trusted
        - id: insecure
          label: Do not verify the certificate
          type: boolean
      required: [url, password]
    injectors:
      file:
        template: "{{ ca_certificate }}"
      env:
        PFSENSE_URL: "{{ url }}"
        PFSENSE_USERNAME: "{{ username }}"
        PFSENSE_PASSWORD: "{{ password }}"
        PFSENSE_SSLCAFILE: "{{ tower.filename if ca_certificate else '' }}"
        PFSENSE_INSECURE: "{{ insecure }}"

  - name: Kubeconfig
    kind: cloud
    description: A kubeconfig, to attach instead of the built-in Kubernetes bearer token
    natural_key: {type: credential_type, name: Kubeconfig, kind: cloud}
    inputs:
      fields:
        - id: kubeconfig
          label: Kubeconfig
          type: string
          secret: true
          multiline: true
          help_text: With its certificates inline, as kubectl config view --flatten --minify prints it
        - id: context
          label: Context
          type: string
      required: [kubeconfig]
    injectors:
      file:
        template: "{{ kubeconfig }}"
      env:
        K8S_AUTH_KUBECONFIG: "{{ tower.filename }}"
        K8S_AUTH_CONTEXT: "{{ context }}"
