failureDomainSelector: {}
