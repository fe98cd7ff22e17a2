# rpmbuild -tb lanai-VERSION.tar.xz --define "slurm_source DIR"
#
# DIR is the unpacked source of the very Slurm that the plugin is for. The package then needs that
# version of slurm-slurmctld; "slurm_package" and "slurm_plugindir" name others.
#
# With "--with torque" in place of that, it builds for the Torque of pbs-config, and not for Slurm.
%bcond_with torque
%if %{without torque}
%{!?slurm_source: %{error: give --define "slurm_source DIR", the source of the Slurm to build for}}
%{!?slurm_package: %global slurm_package slurm-slurmctld}
%{!?slurm_plugindir: %global slurm_plugindir %{_libdir}/slurm}
%global slurm_version %(awk '$1 == "Version:" { print $2 }' %{slurm_source}/META)
# slurmctld's own symbols are found only once it has loaded the plugin.
%undefine _strict_symbol_defs_build
%endif

Name:           lanai
Version:        0.1.0
Release:        1%{?slurm_version:.slurm%{slurm_version}}%{?dist}
Summary:        Maui-style scheduler for Slurm and Torque: commands
License:        GPL-2.0-or-later
Source0:        lanai-%{version}.tar.xz
BuildRequires:  gcc >= 16
BuildRequires:  make
BuildRequires:  pkgconfig(glib-2.0) >= 2.74
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(munge)
BuildRequires:  pkgconfig(libconfuse) >= 3.3

%description
Lanai reads a maui.cfg, and decides every job's priority, reservation, start
and eviction. This package has showq, checkjob, diagnose and the other
commands, the policy checker and the simulator.

%if %{with torque}
%package torque
Summary:        Maui-style scheduler for Torque: the daemon
Requires:       lanai = %{version}-%{release}

%description torque
This package has lanaid, which takes Maui's place. Installing it neither starts
nor enables it.
%else
%package slurm
Summary:        Maui-style scheduler for Slurm: plugins for slurmctld
Requires:       lanai = %{version}-%{release}
Requires:       %{slurm_package} = %{slurm_version}

%description slurm
This package has sched/lanai and job_submit/lanai. They fit only the very
version of slurmctld that they were built for. Nothing changes until
slurm.conf names one of them.
%endif

%prep
%setup -q

%build
%if %{with torque}
%configure --with-torque --docdir=%{_datadir}/doc/lanai
%else
%configure --with-slurm-source=%{slurm_source} --with-slurm-plugindir=%{slurm_plugindir} \
    --docdir=%{_datadir}/doc/lanai --without-torque SLURMCTLD=none
%endif
%make_build

%install
%make_install

%files
%license COPYING
%{_bindir}/*
%{_mandir}/man1/*
%{_mandir}/man5/*
%{_datadir}/bash-completion/completions/*
%doc %{_datadir}/doc/lanai

%if %{with torque}
%files torque
%{_sbindir}/lanaid
%{_mandir}/man8/*
%{_prefix}/lib/systemd/system/lanaid.service
%else
%files slurm
%{slurm_plugindir}/*_lanai.so
%endif
