# An Agones fleet with one world in each pod.
#
# A pod gets CPUs of its own only if its sidecar's limits equal its requests too. Those are values
# of Agones's Helm chart, not of a Fleet:
#
#   --set agones.image.sdk.cpuRequest=100m --set agones.image.sdk.cpuLimit=100m
#   --set agones.image.sdk.memoryRequest=128Mi --set agones.image.sdk.memoryLimit=128Mi
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: headwater
spec:
  replicas: 2
  template:
    spec:
      container: headwater
      ports:
        # TCPUDP would publish RCON too.
        - name: game
          portPolicy: Dynamic
          containerPort: 27015
          protocol: UDP
        # For browsers. Without them, remove this port and the gateway's container.
        - name: page
          portPolicy: Dynamic
          container: gateway
          containerPort: 8080
          protocol: TCPUDP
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
              # Agones does not scale allocated servers down, so each quits 60 s after it has emptied.
              args: ["-maxplayers", "2000", "-metrics", ":9100", "+sv_quit_when_empty", "60",
                     "+sv_proxy_addresses", "127.0.0.1"]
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
            - name: gateway
              image: headwater:0.1.0
              # Without --cert and --key, players get WebSocket.
              command: ["headwater-gateway", "--server", "127.0.0.1:27015", "--listen", "0.0.0.0:8080",
                        "--game", "/game"]
              resources:
                requests:
                  cpu: "1"
                  memory: 256Mi
                limits:
                  cpu: "1"
                  memory: 256Mi
              securityContext:
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: ["ALL"]
                seccompProfile:
                  type: RuntimeDefault
              volumeMounts:
                - name: game
                  mountPath: /game
                  readOnly: true
          volumes:
            - name: game
              emptyDir: {}
