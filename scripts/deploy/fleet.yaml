# An Agones fleet with one world in each pod.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: headwater
spec:
  replicas: 2
  template:
    spec:
      ports:
        # TCPUDP would publish RCON too.
        - name: game
          portPolicy: Dynamic
          containerPort: 27015
          protocol: UDP
      health:
        initialDelaySeconds: 10
        periodSeconds: 5
        failureThreshold: 3
      counters:
        # Agones takes updates only for a counter that is declared. The server sets both numbers.
        players:
          count: 0
          capacity: 2000
      template:
        metadata:
          annotations:
            prometheus.io/scrape: "true"
            prometheus.io/port: "9100"
        spec:
          containers:
            - name: headwater
              # Build it from the Dockerfile beside this file, and name your registry here.
              image: headwater:0.1.0
              args: ["-maxplayers", "2000", "-metrics", ":9100"]
              ports:
                - name: metrics
                  containerPort: 9100
              resources:
                # Whole CPUs, and limits that equal requests, as the static CPU manager wants.
                requests:
                  cpu: "2"
                  memory: 512Mi
                limits:
                  cpu: "2"
                  memory: 512Mi
              securityContext:
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: ["ALL"]
                # seccomp.json, copied to /var/lib/kubelet/seccomp/headwater.json on every node.
                # With "type: RuntimeDefault" the server runs on mmsg.
                seccompProfile:
                  type: Localhost
                  localhostProfile: headwater.json
              volumeMounts:
                - name: game
                  mountPath: /game
          volumes:
            - name: game
              emptyDir: {}
