copyMarks: [replicator.v1.mittwald.de/*]
