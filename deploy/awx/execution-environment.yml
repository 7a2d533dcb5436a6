---
# For ansible-builder. Build the collection into this folder first; see docs/awx.md.
version: 3
images:
  base_image:
    # Any RPM-based image whose python3 is 3.10 or newer.
    name: fedora:43
dependencies:
  python_interpreter:
    package_system: python3
    python_path: /usr/bin/python3
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  galaxy:
    collections:
      - name: /build/collection/pfkube-edge-0.2.0.tar.gz
        type: file
additional_build_files:
  - src: pfkube-edge-0.2.0.tar.gz
    dest: collection
