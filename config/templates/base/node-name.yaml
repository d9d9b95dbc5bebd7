name: '{{ ds.meta_data.local_hostname }}'
