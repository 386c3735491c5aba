apiVersion: v2
name: solo
version: 1.0.0
