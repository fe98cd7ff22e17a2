ACLOCAL_AMFLAGS = -I build-aux
AM_CPPFLAGS = -DSOURCE_DIRECTORY='"$(srcdir)"' -I$(srcdir) -D_GNU_SOURCE -DSLURM_SYSCONFDIR='"$(SLURM_CONFDIR)"' \
	$(patsubst -I%,-isystem %,$(DEPS_CFLAGS))
# slurmctld exports thousands of short names, so none of Lanai's may be visible or replaceable.
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(WERROR) \
	-fvisibility=hidden -pthread
AM_DISTCHECK_CONFIGURE_FLAGS = --with-slurm-source=$(if $(SLURM_SOURCE),$(SLURM_SOURCE),no)

noinst_LTLIBRARIES = libcore.la
libcore_la_LIBADD = $(DEPS_LIBS) -lm
libcore_la_SOURCES = \
	model/booking.c model/booking.h model/cluster.c model/cluster.h model/eviction.c \
	model/eviction.h model/job.c model/job.h model/keys.h model/licence.c model/licence.h \
	model/nodeset.c model/nodeset.h model/policy.c model/policy.h model/reason.c \
	model/reason.h model/reservation.c model/reservation.h model/text.c model/text.h \
	model/units.c model/units.h \
	partitions/access.c partitions/access.h partitions/hostrange.c partitions/hostrange.h \
	partitions/layout.c partitions/layout.h partitions/pattern.c partitions/pattern.h \
	partitions/subnet.c partitions/subnet.h \
	cfgparse/builder.c cfgparse/builder.h cfgparse/findings.c cfgparse/findings.h \
	cfgparse/keywords.c cfgparse/keywords.h cfgparse/load.c cfgparse/load.h cfgparse/print.c \
	cfgparse/print.h cfgparse/review.c cfgparse/review.h cfgparse/review_eviction.c \
	cfgparse/schema.c cfgparse/schema.h cfgparse/syntax.c cfgparse/syntax.h \
	cfgparse/values.c cfgparse/values.h cfgparse/vocabulary.c \
	sched/acl.c sched/acl.h sched/admission.c sched/admission.h sched/allocation.c \
	sched/allocation.h sched/arrangement.c sched/arrangement.h sched/backfill.c \
	sched/board.c sched/board.h sched/bounds.c sched/bounds.h sched/calendar.c \
	sched/calendar.h sched/charter.c sched/charter.h sched/claim.c sched/claim.h \
	sched/cover.c sched/cover.h sched/holds.c sched/identity.c sched/identity.h \
	sched/interner.c sched/interner.h sched/jobset.c sched/jobset.h sched/ledger.c \
	sched/ledger.h sched/machine.c sched/machine.h sched/memo.c sched/memo.h sched/outlook.c \
	sched/outlook.h sched/pass.c sched/pass.h sched/pass_private.h sched/placement.c \
	sched/placement.h sched/planner.c sched/planner.h sched/priority.c sched/priority.h \
	sched/profile.c sched/profile.h sched/queue.c sched/queue.h sched/quota.c sched/quota.h \
	sched/quotatree.c sched/rights.c sched/rights.h sched/shape.c sched/shape.h \
	sched/sharetree.c sched/sharetree.h sched/site.c sched/site.h sched/start.c \
	sched/timeline.c sched/timeline.h sched/usage.c sched/usage.h sched/victims.c \
	sched/victims.h \
	engine/admin.c engine/alternatives.c engine/engine.c engine/engine.h \
	engine/engine_private.h engine/entries.c engine/evictions.c engine/explanation.c \
	engine/history.c engine/history.h engine/inquiry.c engine/inquiry.h \
	engine/inquiry_private.h engine/licences.c engine/memory.c engine/memory.h \
	engine/replan.c engine/replan.h engine/reservations.c engine/scene.c engine/scene.h \
	engine/snapshot.c engine/snapshot.h engine/step.c \
	service/actions.c service/answers.c service/call.h service/children.c service/children.h \
	service/cycle.c service/fields.c service/fields.h service/handback.c service/handback.h \
	service/host.c service/host.h service/job_actions.c service/json.c service/json.h \
	service/keeper.c service/keeper.h service/lmstat.c service/lmstat.h service/probes.c \
	service/rehearsal.c service/rehearsal.h service/report.c service/report.h \
	service/report_answers.c service/report_history.c service/report_jobs.c \
	service/report_nodes.c service/report_policy.c service/report_quotas.c service/rights.c \
	service/rights.h service/scene.c service/scene.h service/scene_jobs.c service/seal.c \
	service/seal.h service/server.c service/server.h service/service.c service/service.h \
	service/service_private.h service/slurm_limits.c service/slurm_limits.h service/socket.c \
	service/socket.h service/state.c service/state.h service/store.c service/store.h \
	service/table.c service/table.h service/views.c

noinst_LTLIBRARIES += libsimulator.la
libsimulator_la_SOURCES = \
	simulator/formats.h simulator/replay.c simulator/replay.h simulator/sacct.c \
	simulator/slurmconf.c simulator/slurmconf.h simulator/swf.c simulator/torquelog.c \
	simulator/workload.c simulator/workload.h simulator/world.c simulator/world.h

bin_PROGRAMS = lanai
PAGES = tools/report.html
tools/page.$(OBJEXT): $(PAGES)
lanai_LDADD = libsimulator.la libcore.la
lanai_SOURCES = \
	tools/check.c tools/check.h tools/checkjob.c tools/checknode.c tools/client.c \
	tools/client.h tools/command.c tools/command.h tools/credentials.c tools/diagnose.c \
	tools/diagnose.h tools/diff.c tools/fairshare.c tools/handback.c tools/installed.c \
	tools/jobs.c tools/keywords.c tools/main.c tools/manual.c tools/metrics.c tools/nodes.c \
	tools/page.c tools/partitions.c tools/places.c tools/places.h tools/priorities.c \
	tools/quotas.c tools/rehearsal.c tools/reservations.c tools/settings.c tools/showq.c \
	tools/showres.c tools/showstart.c tools/showstats.c tools/simulate.c tools/usage.c

noinst_PROGRAMS = eviction-bench
eviction_bench_SOURCES = bench/eviction_bench.c
eviction_bench_LDADD = libcore.la

MAUI_COMMANDS = canceljob changeparam checkjob checknode diagnose mdiag mjobctl mrsvctl mschedctl \
	releasehold releaseres runjob schedctl sethold setqos setres setspri showbf \
	showconfig showq showres showstart showstate showstats

COMMANDS = canceljob changeparam check checkjob checknode diagnose diff fairshare handback init \
	keywords manual metrics mjobctl mrsvctl nodes releasehold releaseres reload report \
	runjob schedctl sethold setqos setres setspri showbf showconfig showq showres \
	showstart showstate showstats simulate state
completiondir = $(datadir)/bash-completion/completions

man1_MANS = man/lanai.1 $(COMMANDS:%=man/lanai-%.1)
man5_MANS = man/lanai.cfg.5
$(man1_MANS) $(man5_MANS): lanai$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) man && ./lanai manual $(patsubst lanai-%,%,$(basename $(@F))) >$@.new && mv $@.new $@
MOSTLYCLEANFILES = $(man1_MANS) $(man5_MANS)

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
libadapter_la_SOURCES = \
	plugin/slurm/adapter.c plugin/slurm/adapter.h plugin/slurm/allocation.c \
	plugin/slurm/cluster.c plugin/slurm/commit.c plugin/slurm/compat.h plugin/slurm/config.h \
	plugin/slurm/constraints.c plugin/slurm/devices.c plugin/slurm/eligibility.c \
	plugin/slurm/evict.c plugin/slurm/het.c plugin/slurm/intervene.c plugin/slurm/jobs.c \
	plugin/slurm/lessons.c plugin/slurm/publish.c plugin/slurm/request.c \
	plugin/slurm/rights.c plugin/slurm/submission.c plugin/slurm/takeover.c \
	plugin/slurm/topology.c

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
unit_tests_SOURCES = \
	tests/unit/main.c tests/unit/oracle.c tests/unit/oracle.h tests/unit/random.c \
	tests/unit/random.h tests/unit/test_arrangement.c tests/unit/test_calendar.c \
	tests/unit/test_engine.c tests/unit/test_eviction.c tests/unit/test_ledger.c \
	tests/unit/test_lmstat.c tests/unit/test_patterns.c tests/unit/test_planner.c \
	tests/unit/test_priority.c tests/unit/test_reasons.c tests/unit/test_state.c \
	tests/unit/test_units.c tests/unit/trial.c tests/unit/trial.h tests/unit/unit.h
else
check-local:
	@echo "The unit tests need CUnit; install it (libcunit1-dev) and run configure again."; exit 1
endif

# For scripts/lint, which gives the files' names on standard input.
tidy:
	cd $(srcdir) && xargs -P"$$(nproc)" -I{} clang-tidy --quiet {} -- -std=gnu11 -DTEST_DATA='""' \
		$(DEFS) $(subst -isystem slurm-include,-isystem $(abs_builddir)/slurm-include,$(PLUGIN_CPPFLAGS))

# A folder that also has objects in the build tree cannot be listed whole.
EXTRA_DIST = $(PAGES) README.md .clang-format .clang-tidy docs examples scripts setup.cfg \
	debian lanai.spec tools/lanai.bash \
	bench/cluster.py bench/command_bench.py bench/live_bench.py bench/plan_bench.py bench/rpc.c bench/side_by_side.py \
	bench/simulate_bench.py bench/starve_bench.py bench/workload.py \
	tests/data tests/live tests/offline tests/support.py

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -r {} +
