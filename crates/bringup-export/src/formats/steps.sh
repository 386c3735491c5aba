# What Helm doesn't do by itself. The scripts of the parts set `timeout`, in seconds, and read this file.

context=${1:-${HELM_KUBECONTEXT:-}}

kube() {
  kubectl ${context:+"--context=$context"} "$@"
}

# await WHAT COMMAND...: runs the command until it succeeds.
await() {
  what=$1
  shift
  deadline=$(($(date +%s) + ${timeout:?}))
  until said=$("$@" 2>&1); do
    if [ "$(date +%s)" -ge "$deadline" ]; then
      printf 'gave up waiting for %s\n%s\n' "$what" "$said" >&2
      exit 1
    fi
    sleep 1
  done
}

apply() {
  kube apply --server-side --force-conflicts --field-manager=helm --filename="$1"
}

apply_crds() {
  apply "$1"
  await "the CRDs of $1" kube wait --for=condition=Established --timeout=30s --filename="$1"
}

# is_served API_VERSION KIND
is_served() {
  kube get --raw="/apis/$1" | grep -qF "\"kind\":\"$2\""
}

# has KIND NAMESPACE NAME JSONPATH VALUE...
has() {
  found=$(kube get --namespace="$2" --output="jsonpath={$4}" -- "$1" "$3") || return
  shift 4
  for value; do
    [ "$found" != "$value" ] || return 0
  done
  echo "it has '$found'"
  return 1
}

# is_rolled_out KIND NAMESPACE NAME
is_rolled_out() {
  kube rollout status --namespace="$2" --timeout=30s -- "$1" "$3"
}

# is_installed NAMESPACE SUBSCRIPTION [approve]. Only a first install is approved, and never an upgrade.
is_installed() {
  csv=$(kube get --namespace="$1" --output='jsonpath={.status.installedCSV}' subscriptions.operators.coreos.com "$2") || return
  if [ -n "$csv" ]; then
    has clusterserviceversions.operators.coreos.com "$1" "$csv" .status.phase Succeeded
    return
  fi
  plan=$(kube get --namespace="$1" --output='jsonpath={.status.installPlanRef.name}' subscriptions.operators.coreos.com "$2")
  if [ -n "$plan" ] && [ -n "${3:-}" ]; then
    kube patch --namespace="$1" --type=merge --patch='{"spec":{"approved":true}}' installplans.operators.coreos.com "$plan"
  fi
  return 1
}

# webhooks_answer FILE. A ready pod doesn't prove that; a dry run that gets any verdict does.
webhooks_answer() {
  kube get --raw=/version >/dev/null || return
  ! kube create --dry-run=server --validate=false --filename="$1" 2>&1 | grep -E 'failed calling webhook|conversion webhook'
}
