/* Gathers the code that a manager seldom or never runs. Linux maps an executable in runs of 64 kB or more, so such
   code takes memory when it lies among the rest. The patterns match mangled function names, and the first match
   decides. One that is wrong or outdated costs some memory and changes nothing else. */
SECTIONS {
  .text.rare : {
    /* Exceptions to what follows, kept next to the ordinary code */
    *(.text.*7raw_vec* .text.*5alloc3vec* .text.*4core3str* .text.*4core5sliceS* .text.*copy_from_slice*)
    *(.text.*4core3fmtRe* .text.*tracing*Debug* .text.*Severity* .text.*IdentityKind* .text.*PolicyKind*)

    /* The commands `audit` and `check` */
    *(.text.*7inspect* .text.*..inspect* .text.*8commands* .text.*encoding_rs* .text.*termtree* .text.*strsim*)
    *(.text.*cache..Watch*4fill* .text.*6schema5check* .text.*RF?serde_json..value..Value*)
    /* Zones, storage policies, tags and anti-affinity, which then cost only those who use them */
    *(.text.*capv_*4zone* .text.*capv_*..zone..* .text.*capv_*9placement* .text.*capv_*7modules*)
    /* Explaining bad input */
    *(.text.*serde_path_to_error* .text.*annotate_snippets* .text.*clap_builder5error* .text.*jiff..error*)
    *(.text.*serde_saphyr*5error* .text.*serde_saphyr*message_formatters* .text.*serde_saphyr..location*)
    *(.text.*clap_builder6output13help_template* .text.*clap_builder6output5usage* .text.*serde_saphyr*span*)
    *(.text.*core..fmt..Debug* .text.*3fmt5Debug*)
    /* Backtraces */
    *(.text.*gimli* .text.*addr2line* .text.*miniz_oxide* .text.*rustc_demangle* .text.*backtrace_rs*)
    /* kube's authentication plugins, naming templates, and proxies */
    *(.text.*jsonpath_rust* .text.*4pest* .text.*pest..* .text.*regex* .text.*aho_corasick* .text.*gtmpl_ng*)
    *(.text.*proxy..tunnel* .text.*proxy..socks* .text.*tower_http..trace* .text.*hyper_timeout*)
    *(.text.*kube_client6client7builder* .text.*kube_client..client..builder* .text.*kube_client..client..retry*)
    *(.text.*client..auth..Exec* .text.*file_config..Exec* .text.*file_config..AuthProvider* .text.*4auth13extract_value*)
    *(.text.*kube_client..client..Client*TryFrom* .text.*3std7process* .text.*connect_via_proxy* .text.*tower_http..map_*)
    /* Sorting long lists */
    *(.text.*4sort6stable9quicksort* .text.*4sort6stable5drift* .text.*4sort6stable5merge* .text.*4sort6shared5pivot*)
    /* Algorithms that few TLS peers choose */
    *(.text.*mldsa* .text.*ripemd* .text.*aes_nohw* .text.*ed25519* .text.*mlkem512* .text.*mlkem1024*)
    *(.text.*6rustls6client3ech*)
    *edwards25519*(.text)
    *chacha*(.text)
    *mldsa*(.text)
  }
} INSERT AFTER .text;
