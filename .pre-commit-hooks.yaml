- id: bringup-check
  name: bringup check
  description: Predicts what would fail when the stack is installed. Needs bringup on PATH.
  entry: bringup check --offline
  language: system
  files: \.(ya?ml|json|j2|tpl)$
  pass_filenames: false
