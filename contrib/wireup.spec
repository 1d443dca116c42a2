# contrib/package builds from this file, and gives it wireup_version.

# The plugins name symbols that only Slurm's programs have, and must be bound lazily.
%undefine _hardened_build
%undefine _strict_symbol_defs_build
# The drop-ins have the names of Slurm's libraries, and must not stand in for its packages.
%global __provides_exclude_from ^(%{_libdir}/(wireup|slurm)|%{_libexecdir}/wireup)/
%{!?slurm_version: %global slurm_version %(rpm -q --queryformat '%%{VERSION}' slurm-devel)}

Name:           wireup
Version:        %{wireup_version}
Release:        1.slurm%{slurm_version}%{?dist}
Summary:        PMI-1, PMI-2 and PMIx server for parallel jobs
License:        BSD-3-Clause
Source0:        wireup-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig slurm-devel
BuildRequires:  glib2-devel hwloc-devel jansson-devel libevent-devel pmix-devel >= 4.2

%description
wireup tells the tasks of a parallel job who they are, and lets them swap
addresses, over whichever of the three protocols their MPI speaks.

This package has the daemon, the wireup command, libwireup with its header,
and drop-in PMI libraries. It does not depend on Slurm.

%package slurm
Summary:        Slurm plugins for srun --mpi=wireup
Requires:       wireup = %{version}-%{release}
Requires:       slurm = %{slurm_version}

%description slurm
The mpi plugin and the SPANK plugin of wireup. They change no default.
Slurm loads them only if they were built for its exact version.

%prep
%setup -q

%build
%configure --docdir=%{_docdir}/wireup
%make_build

%install
%make_install
mkdir -p %{buildroot}%{_sysconfdir}/slurm/plugstack.conf.d
mv %{buildroot}%{_datadir}/wireup/wireup.conf %{buildroot}%{_sysconfdir}/slurm/plugstack.conf.d

%post -p /sbin/ldconfig

%postun -p /sbin/ldconfig

%files
%license LICENSE
%{_bindir}/wireup
%{_includedir}/wireup.h
%{_libdir}/libwireup.so*
%{_libdir}/pkgconfig/wireup.pc
%{_libdir}/wireup
%{_libexecdir}/wireup
%{_datadir}/bash-completion/completions/wireup
%{_datadir}/wireup
%{_docdir}/wireup
%{_mandir}/man*/*wireup.*

%files slurm
%{_libdir}/slurm/*_wireup.so
%config(noreplace) %{_sysconfdir}/slurm/plugstack.conf.d/wireup.conf
