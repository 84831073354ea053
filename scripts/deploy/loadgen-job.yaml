# Eight generators of 1,000 clients each against one server of yours. Fill in the two variables:
#
#   SERVER=10.0.0.5:27015 START_AT=$(date -u -d '+3 minutes' +%FT%TZ) \
#       envsubst '$SERVER $START_AT' <scripts/deploy/loadgen-job.yaml | kubectl create -f -
#
# A pod has one address, so put the pod network into the server's sv_trusted_addresses.
# Each pod's log is its JSON report and nothing else. When the job has ended:
#
#   for pod in $(kubectl get pods -l job-name=loadgen -o name); do
#       kubectl logs "$pod" >"${pod#pod/}.json"
#   done
#   loadgen report --merge loadgen-*.json --html report.html
apiVersion: batch/v1
kind: Job
metadata:
  name: loadgen
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  # A generator that fails is not run again, and does not stop the others.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 900
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: loadgen
          # Build it from the Dockerfile beside this file, and name your registry here.
          image: headwater:0.1.0
          command: ["sh", "-c"]
          # The last of what it prints goes to `kubectl describe pod`, as the termination message.
          args:
            - >-
              exec loadgen run "$SERVER" --start-at "$START_AT" --seed "$JOB_COMPLETION_INDEX"
              --clients 1000 --duration 60s --warmup 10s
              --json /dev/fd/3 3>&1 >/dev/termination-log 2>&1
          resources:
            # A generator that is throttled voids its run.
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
