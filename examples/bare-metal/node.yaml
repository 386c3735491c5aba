## template: jinja
#cloud-config
# cloud-init renders this on each node. The image has k3s, and an SSH key for the playbook.
fqdn: "{{ ds.meta_data.hostname }}.demo.example"
ntp: {enabled: true, servers: [172.16.0.254]}
