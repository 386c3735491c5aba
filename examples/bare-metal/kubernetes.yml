- name: Wait until the nodes have been switched on and have booted
  hosts: all
  gather_facts: false
  tasks:
    - ansible.builtin.wait_for_connection: {timeout: 1200}

- name: Start the control plane
  hosts: kube_control_plane_x86_64
  become: true
  tasks:
    - ansible.builtin.systemd: {name: k3s, state: started, enabled: true}
    - ansible.builtin.slurp: {src: /var/lib/rancher/k3s/server/node-token}
      register: join_token
      no_log: true
    - ansible.builtin.slurp: {src: /etc/rancher/k3s/k3s.yaml}
      register: admin_config
      no_log: true
    - ansible.builtin.copy:
        content: "{{ admin_config.content | b64decode | replace('127.0.0.1', admin_ip) }}"
        dest: "{{ playbook_dir }}/admin.conf"
        mode: "0600"
      delegate_to: localhost
      become: false
    - ansible.builtin.set_stats:
        data: {config: admin.conf}
        aggregate: false

- name: Join the GPU nodes
  hosts: kube_gpu_node_x86_64
  become: true
  vars:
    server: "{{ hostvars[groups['kube_control_plane_x86_64'][0]] }}"
  tasks:
    - ansible.builtin.copy:
        content: |
          server: https://{{ server.admin_ip }}:6443
          token: {{ server.join_token.content | b64decode | trim }}
        dest: /etc/rancher/k3s/config.yaml
        mode: "0600"
      no_log: true
    - ansible.builtin.systemd: {name: k3s-agent, state: started, enabled: true}
