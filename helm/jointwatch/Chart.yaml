apiVersion: v2
name: jointwatch
description: "Health monitoring for industrial robots: which joint, what is wrong, and by how much"
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
