# The files are the archive's, which needs nothing from the host and is left as it is.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm

Name: whylag
Version: %{whylag_version}
Release: 1
Summary: Says why a Kafka consumer is late
License: Apache-2.0 AND others in /usr/share/doc/whylag/licences
AutoReqProv: no

%description
An eBPF probe that names the late record, what it waits on, and for how long.

%install
cp -a %{whylag_tree}/. %{buildroot}

%post
if [ -d /run/systemd/system ]; then systemctl daemon-reload && systemctl try-restart whylag.service; fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then systemctl disable --now whylag.service; fi

%files
%dir /etc/whylag
%config(noreplace) /etc/whylag/whylag.conf
/usr/bin/*
/usr/lib/whylag
/usr/lib/systemd/system/whylag.service
/usr/share/bash-completion/completions/whylag
/usr/share/doc/whylag
/usr/share/man/man1/whylag.1.gz
/usr/share/zsh/vendor-completions/_whylag
