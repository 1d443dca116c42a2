AC_PREREQ([2.69])
AC_INIT([wireup], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC([gcc-16 gcc cc])
dnl Clang builds the fuzz targets.
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 22
#error too old
#endif
]])], [],
  [AC_MSG_ERROR([$CC is too old; install GCC 16 or later, or name it with CC=])])
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

dnl WIREUP_MISSING(what, Debian package, RPM package)
AC_DEFUN([WIREUP_MISSING],
  [AC_MSG_ERROR([$1 is missing; install $2 (Debian, Ubuntu) or $3 (RHEL, Fedora)])])

AS_IF([test -z "$PKG_CONFIG"], [WIREUP_MISSING([pkg-config], [pkgconf], [pkgconf-pkg-config])])
PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.56], [],
  [WIREUP_MISSING([GLib 2.56 or later], [libglib2.0-dev], [glib2-devel])])
PKG_CHECK_MODULES([EVENT], [libevent_core >= 2.1], [],
  [WIREUP_MISSING([libevent 2.1], [libevent-dev], [libevent-devel])])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.0], [],
  [WIREUP_MISSING([hwloc 2], [libhwloc-dev], [hwloc-devel])])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11], [],
  [WIREUP_MISSING([Jansson 2.11 or later], [libjansson-dev], [jansson-devel])])

AC_ARG_WITH([pmix], [AS_HELP_STRING([--with-pmix=PREFIX], [where PMIx is installed])])
AS_CASE([$with_pmix],
  [no], [AC_MSG_ERROR([wireup cannot be built without PMIx])],
  [yes|""], [],
  [export PKG_CONFIG_PATH="$with_pmix/lib/pkgconfig:$with_pmix/lib64/pkgconfig:$PKG_CONFIG_PATH"
   AS_IF([test -f "$with_pmix/include/pmix.h"], [],
     [AC_MSG_ERROR([--with-pmix: there is no $with_pmix/include/pmix.h])])])
PKG_CHECK_MODULES([PMIX], [pmix >= 4.2], [],
  [WIREUP_MISSING([PMIx 4.2 or later], [libpmix-dev], [pmix-devel])])
PKG_CHECK_VAR([PMIX_LIBDIR], [pmix], [libdir])
AC_DEFINE_UNQUOTED([WIREUP_PMIX_LIBDIR], ["$PMIX_LIBDIR"], [Where libwireup loads libpmix from])

PKG_CHECK_MODULES([CHECK], [check >= 0.12], [have_check=yes],
  [have_check=no
   AC_MSG_WARN([Check is missing, so make check cannot run; install check (Debian, Ubuntu) or check-devel (RHEL, Fedora)])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_WITH([slurm],
  [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed])
AS_HELP_STRING([--without-slurm], [build no Slurm plugins])])
AS_CASE([$with_slurm], [no|yes|""], [], [SLURM_CPPFLAGS="-isystem $with_slurm/include"
   AS_IF([test -f "$with_slurm/include/slurm/spank.h"], [],
     [AC_MSG_ERROR([--with-slurm: there is no $with_slurm/include/slurm/spank.h])])])
AS_IF([test "$with_slurm" != no],
  [saved_CPPFLAGS=$CPPFLAGS
   CPPFLAGS="$SLURM_CPPFLAGS $CPPFLAGS"
   AC_CHECK_HEADER([slurm/spank.h], [],
     [WIREUP_MISSING([Slurm's header slurm/spank.h (see also --without-slurm)], [libslurm-dev], [slurm-devel])])
   CPPFLAGS=$saved_CPPFLAGS])
AC_SUBST([SLURM_CPPFLAGS])
AM_CONDITIONAL([WITH_SLURM], [test "$with_slurm" != no])

AC_ARG_WITH([slurm-plugindir],
  [AS_HELP_STRING([--with-slurm-plugindir=DIR], [where the Slurm plugins go @<:@LIBDIR/slurm@:>@])],
  [slurmplugindir=$withval], [slurmplugindir='${libdir}/slurm'])
AC_SUBST([slurmplugindir])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
WARN_CFLAGS="-Wall -Wextra -Wshadow"
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_CONFIG_FILES([Makefile client/wireup.pc])
AC_OUTPUT
