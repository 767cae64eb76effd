# On a cluster's node: `save` its state, `restore` it, or print its `differences` from what was saved.
saved=/root/baseline
header='# Kubernetes-managed hosts file (host network).'
shopt -s nullglob

copies() { grep -lxF "$header" /dev/null /{var/lib,srv}/kubelet/pods/*/etc-hosts 2>/dev/null || true; }
addresses() { ip -brief -4 address show dev eth0 | tr -s ' ' '\n' | grep /; }
programs() { for name in kubelet kube-apiserver etcd; do pidof -q "$name" && echo "$name"; done || true; }
same() { diff -rq --no-dereference "$saved$1" "$1" &>/dev/null; }

save() {
  rm -rf $saved
  mkdir $saved
  cp -a --parents /etc/{hosts,kubernetes,systemd/system} /var/lib/kubelet/config.yaml $saved
  { echo "$header"; cat /etc/hosts; } >$saved/copy
  addresses >$saved/addresses
  programs >$saved/programs
}

restore() {
  iptables -F INPUT
  addresses | grep -vxFf $saved/addresses | xargs -rn1 ip address del dev eth0
  local kubelet=start
  if ! same /etc/systemd/system; then
    for unit in /etc/systemd/system/*.{service,timer,path}; do
      if [ ! -e "$saved$unit" ]; then
        systemctl stop --no-block "${unit##*/}"
        systemctl kill --signal KILL "${unit##*/}" 2>/dev/null || true
      fi
    done
    rm -r /etc/systemd/system
    cp -a $saved/etc/systemd/system /etc/systemd
    systemctl daemon-reload
  fi
  same /etc/hosts || cat $saved/etc/hosts >/etc/hosts
  rm -f /etc/hosts.kubehosts-*~
  for copy in $(copies); do cmp -s $saved/copy "$copy" || cat $saved/copy >"$copy" || true; done
  if ! same /etc/kubernetes || ! same /var/lib/kubelet/config.yaml; then
    (cd /etc/kubernetes && find . -mindepth 1 -depth ! -exec test -e "$saved/etc/kubernetes/{}" \; -delete)
    cp -a $saved/etc/kubernetes /etc
    cp -a $saved/var/lib/kubelet/config.yaml /var/lib/kubelet
    kubelet=restart
  fi
  # A new kubelet has no back-off to wait out.
  programs | cmp -s - $saved/programs || kubelet=restart
  systemctl $kubelet kubelet
}

# kubelet would give an apiserver with other flags a minute to end.
other_apiserver() { [ -e "$1" ] && ! same "$1"; }

differences() {
  for path in /etc/{hosts,kubernetes,systemd/system} /var/lib/kubelet/config.yaml; do same $path || echo $path; done
  for copy in $(copies); do cmp -s $saved/copy "$copy" || echo "$copy"; done
  addresses | diff - $saved/addresses || true
  programs | diff - $saved/programs || true
}
