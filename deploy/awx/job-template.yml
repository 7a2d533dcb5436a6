---
# Set image and scm_url, then: awx --conf.format yaml import < job-template.yml
execution_environments:
  - name: pfkube.edge
    image: pfkube-edge-ee:0.2.0
    natural_key: &environment {type: execution_environment, name: pfkube.edge}

projects:
  - name: pfkube.edge
    organization: &organization {type: organization, name: Default}
    scm_type: git
    scm_url: https://git.example.org/pfkube/edge.git
    natural_key: &project {type: project, name: pfkube.edge, organization: *organization}

# It needs no host. Its variables take the pfsense_* settings that the survey does not ask for.
inventory:
  - name: pfSense edge
    organization: *organization
    natural_key: &inventory {type: inventory, name: pfSense edge, organization: *organization}

job_templates:
  - name: pfSense sync
    description: Publish a cluster's names and routes on pfSense
    job_type: run
    project: *project
    playbook: deploy/awx/sync.yml
    inventory: *inventory
    execution_environment: *environment
    diff_mode: true
    allow_simultaneous: false
    ask_job_type_on_launch: true
    survey_enabled: true
    natural_key: &template {type: job_template, name: pfSense sync, organization: *organization}
    related:
      # Schedules and rulebooks launch with the defaults.
      survey_spec:
        name: pfSense sync
        description: What to publish
        spec:
          - variable: pfsense_owner
            question_name: Owner
            question_description: This cluster's name on the firewall
            type: text
            required: true
            default: prod
            min: 1
            max: 63
          - variable: pfsense_dns_enabled
            question_name: Publish names in DNS
            question_description: Ingress hosts, Gateway route hosts and annotated Services
            type: multiplechoice
            required: false
            choices: ["True", "False"]
            default: "True"
          - variable: pfsense_dns_domains
            question_name: Domains
            question_description: Comma-separated. If empty, any tenant can redirect any domain
            type: text
            required: false
            default: example.com
          - variable: pfsense_strict
            question_name: Fail on a conflict or a faulty object
            question_description: Otherwise it is skipped and reported
            type: multiplechoice
            required: false
            choices: ["True", "False"]
            default: "False"
          - variable: pfsense_allow_mass_delete
            question_name: Allow mass deletion
            question_description: For one run that is meant to remove most of the owner's entries
            type: multiplechoice
            required: false
            choices: ["True", "False"]
            default: "False"
      schedules:
        # With a wrong password, three runs in 30 minutes would lock AWX out of the firewall.
        - name: Every 20 minutes
          rrule: DTSTART:20260101T000000Z RRULE:FREQ=MINUTELY;INTERVAL=20
          # Turn it on after a first run in check mode.
          enabled: false
          natural_key: {type: schedule, name: Every 20 minutes, unified_job_template: *template}
