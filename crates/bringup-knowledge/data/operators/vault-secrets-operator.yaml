suppliers:
  Secret: [secrets.hashicorp.com]
