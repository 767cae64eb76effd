---
bugfixes:
  - >-
    ``examples/kubespray/add-nodes.yml`` lets Kubespray install Python on a new node before it publishes the names, and
    an error in that play no longer stops the join. Copy the file to your Kubespray clone again.
  - The recipe for Kubespray's ``--limit`` begins with its ``facts.yml``, which Kubespray requires.
