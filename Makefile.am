ACLOCAL_AMFLAGS = -I build-aux
AM_CPPFLAGS = -I$(srcdir) -D_GNU_SOURCE -DSLURM_SYSCONFDIR='"$(SLURM_CONFDIR)"' \
	$(patsubst -I%,-isystem %,$(DEPS_CFLAGS))
# slurmctld exports thousands of short names, so none of Lanai's may be visible or replaceable.
AM_CFLAGS = -std=gnu23 -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(WERROR) \
	-fvisibility=hidden -pthread
AM_DISTCHECK_CONFIGURE_FLAGS = --with-slurm-source=$(if $(SLURM_SOURCE),$(SLURM_SOURCE),no) \
	$(if $(PBS_CONFIG),PBS_CONFIG=$(PBS_CONFIG),--without-torque)

noinst_LTLIBRARIES = libcore.la
libcore_la_LIBADD = $(DEPS_LIBS) -lm
libcore_la_SOURCES =
include model/sources.am
include partitions/sources.am
include cfgparse/sources.am
include sched/sources.am
include engine/sources.am
include service/sources.am

noinst_LTLIBRARIES += libsimulator.la
include simulator/sources.am

bin_PROGRAMS = lanai
lanai_LDADD = libsimulator.la libcore.la
include tools/sources.am

noinst_PROGRAMS = eviction-bench
eviction_bench_SOURCES = bench/eviction_bench.c bench/plain_engine.h
eviction_bench_LDADD = libcore.la

# Built only when asked for.
EXTRA_PROGRAMS = cycle-bench odd-bench
cycle_bench_SOURCES = bench/cycle_bench.c bench/plain_engine.h
cycle_bench_LDADD = libcore.la
odd_bench_SOURCES = bench/odd_bench.c
odd_bench_LDADD = libcore.la

include plugin/torque/sources.am
include tests/fuzz/sources.am

completiondir = $(datadir)/bash-completion/completions

man1_MANS = man/lanai.1 $(COMMANDS:%=man/lanai-%.1)
man5_MANS = man/lanai.cfg.5
$(man1_MANS) $(man5_MANS): lanai$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) man && ./lanai manual $(patsubst lanai-%,%,$(basename $(@F))) >$@.new && mv $@.new $@
MOSTLYCLEANFILES = $(man1_MANS) $(man5_MANS) lanaid.service $(EXTRA_PROGRAMS)

nobase_doc_DATA = README.md $(shell cd $(srcdir) && echo docs/*.md examples/*)

install-exec-hook:
	cd $(DESTDIR)$(bindir) && for name in $(MAUI_COMMANDS); do \
		rm -f $$name && $(LN_S) lanai $$name; done

install-data-hook:
	$(MKDIR_P) $(DESTDIR)$(completiondir)
	$(INSTALL_DATA) $(srcdir)/tools/lanai.bash $(DESTDIR)$(completiondir)/lanai
	cd $(DESTDIR)$(completiondir) && for name in $(MAUI_COMMANDS); do \
		rm -f $$name && $(LN_S) lanai $$name; done
	for name in $(MAUI_COMMANDS); do \
		echo ".so man1/lanai-$$name.1" | sed "s/mdiag/diagnose/; s/mschedctl/schedctl/" >$(DESTDIR)$(mandir)/man1/$$name.1; done
	rm -f $(DESTDIR)$(slurmplugindir)/sched_lanai.la $(DESTDIR)$(slurmplugindir)/job_submit_lanai.la

uninstall-local:
	for name in $(MAUI_COMMANDS); do rm -f $(DESTDIR)$(bindir)/$$name $(DESTDIR)$(mandir)/man1/$$name.1 \
		$(DESTDIR)$(completiondir)/$$name; done
	rm -f $(DESTDIR)$(completiondir)/lanai
	rm -f $(DESTDIR)$(slurmplugindir)/sched_lanai.so $(DESTDIR)$(slurmplugindir)/job_submit_lanai.so

if WITH_SLURM
PLUGIN_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/plugin/slurm -isystem slurm-include -isystem $(SLURM_SOURCE)
# GLib cannot be unloaded, and so neither can a plugin that links it.
PLUGIN_LDFLAGS = -module -avoid-version -Wl,-z,nodelete

noinst_LTLIBRARIES += libadapter.la
libadapter_la_CPPFLAGS = $(PLUGIN_CPPFLAGS)
libadapter_la_LIBADD = libcore.la
include plugin/slurm/sources.am

# Each has the whole of Lanai, and only one of them runs it.
slurmplugin_LTLIBRARIES = sched_lanai.la job_submit_lanai.la
sched_lanai_la_CPPFLAGS = $(PLUGIN_CPPFLAGS)
sched_lanai_la_LDFLAGS = $(PLUGIN_LDFLAGS)
sched_lanai_la_LIBADD = libadapter.la
sched_lanai_la_SOURCES = plugin/slurm/plugin.c

job_submit_lanai_la_CPPFLAGS = $(PLUGIN_CPPFLAGS)
job_submit_lanai_la_LDFLAGS = $(PLUGIN_LDFLAGS)
job_submit_lanai_la_LIBADD = libadapter.la
job_submit_lanai_la_SOURCES = plugin/slurm/job_submit.c

# The one header that Slurm's own configure would write.
BUILT_SOURCES = slurm-include/slurm/slurm_version.h
CLEANFILES = $(BUILT_SOURCES)
slurm-include/slurm/slurm_version.h: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed \
		's/^#undef SLURM_VERSION_NUMBER/#define SLURM_VERSION_NUMBER $(SLURM_VERSION_NUMBER)/' \
		$(SLURM_SOURCE)/slurm/slurm_version.h.in >$@.new && \
		{ cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }
endif

if HAVE_CUNIT
check_PROGRAMS = unit-tests
TESTS = unit-tests
unit_tests_CPPFLAGS = $(AM_CPPFLAGS) -DTEST_DATA='"$(abs_srcdir)/tests/data"'
unit_tests_LDADD = libcore.la $(CUNIT_LIBS)
include tests/unit/sources.am
else
check-local:
	@echo "The unit tests need CUnit; install it (libcunit1-dev) and run configure again."; exit 1
endif

# For scripts/lint, which gives the files' names on standard input. The largest go first, so that
# no core idles at the end; huge pages take a twentieth off the analyser's time. It gives up on a
# function after a third of its usual steps, since the rest would take CI two minutes more.
tidy:
	$(if $(PBS_CONFIG),,@echo "skipped plugin/torque/libtorque.c: Torque was not found")
	cd $(srcdir) && sed '$(if $(PBS_CONFIG),,/libtorque.c$$/d)' | \
		xargs -r ls -S | GLIBC_TUNABLES=glibc.malloc.hugetlb=1 xargs -P"$$(nproc)" -I{} \
		clang-tidy-22 --quiet {} -- -std=gnu23 -DTEST_DATA='""' \
		-Xclang -analyzer-config -Xclang max-nodes=75000 \
		$(DEFS) $(AM_CPPFLAGS) $(DAEMON_DEFINES) $(TORQUE_INCLUDES) \
		$(subst -isystem slurm-include,-isystem $(abs_builddir)/slurm-include,$(PLUGIN_CPPFLAGS))

# A folder that also has objects in the build tree cannot be listed whole.
EXTRA_DIST = README.md .ci .clang-format .clang-tidy docs examples scripts setup.cfg \
	debian lanai.spec tools/lanai.bash $(TORQUE_FILES) \
	$(shell cd $(srcdir) && echo bench/*.py tests/fuzz/*.py tests/torque/*.py) bench/rpc.c \
	tests/data tests/live tests/offline tests/slow tests/soak tests/threads tests/support.py tests/manual.py

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -r {} +
