# The patch "kubeVip" adds the files.
