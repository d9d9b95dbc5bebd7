# Ignition does not read the guest metadata, so take the VM's name from it here.
- tools=$(PATH="$PATH:/usr/share/oem/bin:/oem/bin" command -v vmtoolsd)
- name=$("$tools" --cmd 'info-get guestinfo.metadata' | base64 -d | sed -n 's/^local-hostname:[ "]*\([^"]*\).*/\1/p')
- test -n "$name"
- hostnamectl set-hostname "$name"
