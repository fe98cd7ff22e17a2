AC_INIT([Lanai], [0.1.0], [], [lanai])
AC_CONFIG_SRCDIR([engine/engine.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects no-dist-gzip dist-xz tar-ustar -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O3 -g -flto=auto}"
AC_PROG_CC
AC_MSG_CHECKING([whether $CC is GCC 16, Clang 22 or later])
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 22
#error too old
#endif
]])], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])
  AC_MSG_ERROR([Lanai is written in C23, and needs GCC 16 or later. This is $($CC --version | sed 1q).
Put a newer gcc first in PATH, or name it in CC. Slurm and Torque need not be built with it.])])
AM_PROG_AR
AC_PROG_LN_S
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([DEPS], [glib-2.0 >= 2.74 json-c libconfuse >= 3.3 munge])
PKG_CHECK_MODULES([CUNIT], [cunit], [have_cunit=yes], [have_cunit=no])
AM_CONDITIONAL([HAVE_CUNIT], [test "$have_cunit" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_WITH([torque],
  [AS_HELP_STRING([--with-torque@<:@=DIR@:>@],
    [build lanaid, for the Torque that is installed under DIR @<:@if pbs-config is found@:>@])],
  [], [with_torque=check])
AC_ARG_VAR([PBS_CONFIG], [Torque's pbs-config])
AS_CASE([$with_torque], [no], [PBS_CONFIG=],
  [yes|check], [AC_PATH_PROG([PBS_CONFIG], [pbs-config], [], [$PATH:/usr/local/bin])],
  [AC_PATH_PROG([PBS_CONFIG], [pbs-config], [], [$with_torque/bin])])
AS_IF([test -n "$PBS_CONFIG"], [
  TORQUE_CFLAGS=$("$PBS_CONFIG" --cflags)
  TORQUE_LIBS=$("$PBS_CONFIG" --libs)
  saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
  CPPFLAGS="$CPPFLAGS $TORQUE_CFLAGS" LIBS="$LIBS $TORQUE_LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <pbs_ifl.h>]], [[return pbs_connect(0);]])], [],
    [AC_MSG_ERROR([$PBS_CONFIG is there, but a program does not build with what it gives.
Install Torque's headers and library (torque-devel), or give --without-torque.])])
  CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
], [test "$with_torque" != no && test "$with_torque" != check],
  [AC_MSG_ERROR([Torque's pbs-config is not found.
Give --with-torque=DIR, where DIR has bin/pbs-config.])])
AC_SUBST([TORQUE_CFLAGS])
AC_SUBST([TORQUE_LIBS])
AM_CONDITIONAL([WITH_TORQUE], [test -n "$PBS_CONFIG"])
# A site with Torque need not say that it has no Slurm.
AS_IF([test -n "$PBS_CONFIG" && test -z "$with_slurm_source"], [with_slurm_source=no])

AC_ARG_WITH([systemd-unitdir],
  [AS_HELP_STRING([--with-systemd-unitdir=DIR],
    [where to install lanaid.service @<:@PREFIX/lib/systemd/system@:>@])],
  [], [with_systemd_unitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdunitdir], [$with_systemd_unitdir])

AC_ARG_WITH([slurm-confdir],
  [AS_HELP_STRING([--with-slurm-confdir=DIR], [where slurm.conf is @<:@/etc/slurm@:>@])],
  [], [with_slurm_confdir=/etc/slurm])
AC_SUBST([SLURM_CONFDIR], [$with_slurm_confdir])

AC_ARG_WITH([slurm-plugindir],
  [AS_HELP_STRING([--with-slurm-plugindir=DIR], [where to install the plugins @<:@LIBDIR/slurm@:>@])],
  [], [with_slurm_plugindir='${libdir}/slurm'])
AC_SUBST([slurmplugindir], [$with_slurm_plugindir])

AC_ARG_WITH([slurm-source],
  [AS_HELP_STRING([--with-slurm-source=DIR],
    [the source tree of the very Slurm that is installed; --without-slurm-source builds only the commands])])
AC_ARG_VAR([SLURMCTLD], [the slurmctld that will load the plugin, or "none" if it is on another machine])

AC_ARG_VAR([SLURM_RELEASE], [the release of that slurmctld, such as 24.11.5, where it cannot be asked])

AS_IF([test "$with_slurm_source" != no], [
  AS_IF([test ! -f "$with_slurm_source/src/slurmctld/slurmctld.h" || test ! -f "$with_slurm_source/META"],
    [AC_MSG_ERROR([Slurm's private headers are missing; libslurm-dev does not have them.
Give --with-slurm-source=DIR, where DIR is the unpacked source of the very Slurm that is installed.
On Debian and Ubuntu, scripts/build fetches it. For Torque, give --with-torque=DIR.
To build only the commands, give --without-slurm-source.])])
  SLURM_SOURCE=$(cd "$with_slurm_source" && pwd)
  slurm_release=$(awk '$[]1 == "Version:" { print $[]2 }' "$SLURM_SOURCE/META")
  AS_IF([test "$SLURMCTLD" != none],
    [AC_PATH_PROG([SLURMCTLD], [slurmctld], [none], [$PATH:/usr/sbin:/usr/local/sbin])])
  AS_IF([test -x "$SLURMCTLD"],
    [slurm_wanted=$(SLURM_CONF=/dev/null "$SLURMCTLD" -V | awk '{ print $NF }')],
    [slurm_wanted=${SLURM_RELEASE:-$slurm_release}])
  AS_IF([test "${slurm_wanted%%-*}" != "$slurm_release"],
    [AC_MSG_ERROR([$SLURM_SOURCE is Slurm $slurm_release, but slurmctld is $slurm_wanted.
A plugin fits only the release that it was built for. Give the source of $slurm_wanted,
or set SLURMCTLD to the slurmctld that will load it.])])
  AS_CASE([$slurm_release], [22.05.*|2[[345]].*|26.05.*], [],
    [AC_MSG_ERROR([Lanai builds for Slurm 22.05 to 26.05, and this is $slurm_release.
--without-slurm-source builds the commands, lanai check and lanai simulate among them.])])
  AC_DEFINE_UNQUOTED([SLURM_RELEASE], ["$slurm_release"])
  # The field was renamed within a release.
  AS_IF([grep -qs 'prio_mult;' "$SLURM_SOURCE/src/common/job_record.h"],
    [AC_DEFINE([HAVE_JOB_RECORD_PRIO_MULT])])
  SLURM_VERSION_NUMBER=$(echo "$slurm_release" | awk -F. '{ printf "0x%02x%02x%02x", $[]1, $[]2, $[]3 }')
])
AC_SUBST([SLURM_SOURCE])
AC_SUBST([SLURM_VERSION_NUMBER])
AM_CONDITIONAL([WITH_SLURM], [test "$with_slurm_source" != no])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AS_IF([test -z "$PBS_CONFIG"], [AC_MSG_NOTICE([without Torque's pbs-config, lanaid is not built])])
