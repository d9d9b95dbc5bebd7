#include? format.yaml
clusterConfiguration:
  controllerManager:
    extraArgs:
      - name: cloud-provider
        value: external
initConfiguration:
  #include? init-port.yaml
  #include node-registration.yaml
joinConfiguration:
  #include? join-port.yaml
  #include node-registration.yaml
#include? control-plane-files.yaml
preKubeadmCommands:
  #include hostname.yaml
  #include hosts-file.yaml
  #include? control-plane-commands.yaml
