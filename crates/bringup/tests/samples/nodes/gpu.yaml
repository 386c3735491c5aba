fqdn: "{{ ds.meta_data.hostname }}"
