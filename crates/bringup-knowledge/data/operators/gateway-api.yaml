# No operator is listed, since many implement these kinds, and some run outside the cluster.
kinds:
  GatewayClass.gateway.networking.k8s.io:
    ready:
      troubled: status.conditions.exists(c, c.type == 'Accepted' && c.status == 'False' && !(c.reason in ['Pending', 'Waiting']))
      condition: Accepted
  Gateway.gateway.networking.k8s.io:
    ready: &gateway
      troubled: >-
        status.conditions.exists(c, c.type in ['Accepted', 'Programmed'] && c.status == 'False'
        && !(c.reason in ['Pending', 'NotReconciled', 'AddressNotAssigned', 'NoResources']))
        || status.listeners.exists(l, l.conditions.exists(c, (c.type == 'Conflicted' && c.status == 'True')
        || (c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False' && c.reason != 'Pending')))
      # It counts as programmed while only some of its listeners work.
      current: >-
        ['Accepted', 'Programmed'].all(t, status.conditions.exists(c, c.type == t && c.status == 'True'
        && (!has(c.observedGeneration) || c.observedGeneration >= metadata.generation)))
        && (!has(status.listeners) || !status.listeners.exists(l, l.conditions.exists(c,
        (c.type == 'Conflicted' && c.status == 'True')
        || (c.type in ['Accepted', 'Programmed', 'ResolvedRefs'] && c.status != 'True'))))
    # Some implementations make their own class. Its certificates aren't linked, since issuing them may need the gateway.
    refers: [{kind: GatewayClass.gateway.networking.k8s.io, path: spec.gatewayClassName, optional: true}]
  ListenerSet.gateway.networking.k8s.io:
    ready: *gateway
  HTTPRoute.gateway.networking.k8s.io: &route
    ready:
      troubled: >-
        status.parents.exists(s, s.conditions.exists(c,
        (!has(c.observedGeneration) || c.observedGeneration >= metadata.generation)
        && ((c.type in ['Accepted', 'ResolvedRefs'] && c.status == 'False' && c.reason != 'Pending')
        || (c.type == 'PartiallyInvalid' && c.status == 'True'))))
      # A parent that doesn't exist gets no entry, and one that has left the spec may keep its entry.
      current: >-
        has(spec.parentRefs) && size(spec.parentRefs) > 0
        ? spec.parentRefs.all(p, status.parents.exists(s,
        s.parentRef.name == p.name
        && (has(s.parentRef.kind) ? s.parentRef.kind : 'Gateway') == (has(p.kind) ? p.kind : 'Gateway')
        && (has(s.parentRef.namespace) ? s.parentRef.namespace : metadata.namespace)
        == (has(p.namespace) ? p.namespace : metadata.namespace)
        && (!has(p.sectionName) || !has(s.parentRef.sectionName) || s.parentRef.sectionName == p.sectionName)
        && (!has(p.port) || !has(s.parentRef.port) || s.parentRef.port == p.port)
        && s.conditions.exists(c, c.type == 'Accepted' && c.status == 'True'
        && (!has(c.observedGeneration) || c.observedGeneration >= metadata.generation))
        && !s.conditions.exists(c, (c.type == 'ResolvedRefs' && c.status != 'True')
        || (c.type == 'PartiallyInvalid' && c.status == 'True'))))
        : !has(spec.useDefaultGateways) || spec.useDefaultGateways == 'None'
        || status.parents.exists(s, s.conditions.exists(c, c.type == 'Accepted' && c.status == 'True'))
    # A link can't leave the namespace, so these hold only if no item names one.
    refers:
      - kind: Gateway.gateway.networking.k8s.io
        path: "spec.parentRefs[*].name"
        when: >-
          spec.parentRefs.all(p, !has(p.namespace) && (!has(p.kind) || p.kind == 'Gateway')
          && (!has(p.group) || p.group == 'gateway.networking.k8s.io'))
      - kind: Service
        path: "spec.rules[*].backendRefs[*].name"
        when: >-
          spec.rules.all(r, !has(r.backendRefs) || r.backendRefs.all(b,
          !has(b.namespace) && (!has(b.kind) || b.kind == 'Service') && (!has(b.group) || b.group == '')))
        optional: true
  GRPCRoute.gateway.networking.k8s.io: *route
  TCPRoute.gateway.networking.k8s.io: *route
  TLSRoute.gateway.networking.k8s.io: *route
  UDPRoute.gateway.networking.k8s.io: *route
  ReferenceGrant.gateway.networking.k8s.io:
    ready: {stored: true}
