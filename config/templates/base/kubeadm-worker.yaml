#include? format.yaml
joinConfiguration:
  #include node-registration.yaml
preKubeadmCommands:
  #include hostname.yaml
  #include hosts-file.yaml
