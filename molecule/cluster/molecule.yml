---
# Runs only in the lab's sandbox: python -m tools.lab test cluster
prerun: false
ansible:
  cfg:
    defaults:
      collections_path: ${MOLECULE_PROJECT_DIRECTORY}/collections
      callback_result_format: yaml
  executor:
    args:
      ansible_playbook:
        - --inventory=/run/kubehosts-lab/cluster.yml
  playbooks:
    create: ../common/create.yml
    converge: ../common/converge.yml
    destroy: ../common/destroy.yml
scenario:
  create_sequence: [create]
  converge_sequence: [create, converge]
  destroy_sequence: [destroy]
  # The tests run the playbook themselves, and a second time to see that nothing changes.
  test_sequence: [create, verify, destroy]
verifier:
  name: testinfra
  options:
    ansible-inventory: /run/kubehosts-lab/cluster.yml
    verbose: true
    # One process for each cluster. Molecule takes the value of an option only as a string.
    numprocesses: "2"
    dist: loadgroup
    durations: "10"
