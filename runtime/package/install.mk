# Installing, Debian's package, and the promise that no exported symbol disappears.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
MANDIR ?= $(PREFIX)/share/man
STRIP ?= strip

INSTALLED_FILES = $(addprefix $(BINDIR)/,$(TOOLS)) $(TOOLS:%=$(MANDIR)/man1/%.1) $(INCLUDEDIR)/plumbrt.h \
    $(addprefix $(LIBDIR)/,libplumbrt.a $(LINKED_LIBRARY) $(SONAME) $(INSTALLED_LIBRARY) pkgconfig/plumbrt.pc \
                           cmake/PlumbRT/PlumbRTConfig.cmake cmake/PlumbRT/PlumbRTConfigVersion.cmake)

# Fills in a template from this folder, which has the target's name and ".in".
install_template = sed -e 's|@VERSION@|$(VERSION)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
    -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBS@|$(strip $(LIBRARY_LIBS)) -pthread|' -e 's|@SONAME@|$(SONAME)|' \
    -e 's|@INSTALLED_LIBRARY@|$(INSTALLED_LIBRARY)|' \
    -e "s|@LIBDIR_TO_INCLUDEDIR@|$$(realpath -ms --relative-to='$(LIBDIR)' '$(INCLUDEDIR)')|" \
    runtime/package/$(notdir $(1)).in | install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/$(1)'

.PHONY: install uninstall deb check-symbols
install: all $(MAN_PAGES) ## install the header, libraries and tools under PREFIX (and DESTDIR)
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' runtime/include/plumbrt.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(STATIC_LIBRARY)
ifneq ($(SHARED_LIBRARY),)
	install -m 644 $(SHARED_LIBRARY) '$(DESTDIR)$(LIBDIR)/$(INSTALLED_LIBRARY)'
	ln -sf $(INSTALLED_LIBRARY) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/$(LINKED_LIBRARY)'
endif
	install -D -t '$(DESTDIR)$(BINDIR)' $(TOOL_PROGRAMS)
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man1' $(MAN_PAGES)
	@$(call install_template,pkgconfig/plumbrt.pc)
	@$(call install_template,cmake/PlumbRT/PlumbRTConfig.cmake)
	@$(call install_template,cmake/PlumbRT/PlumbRTConfigVersion.cmake)
	@[ -n '$(DESTDIR)' ] || [ $(TARGET_SYSTEM) != linux ] || [ "$$(id -u)" != 0 ] || ldconfig

uninstall: ## remove what install put there
	rm -f $(foreach file,$(INSTALLED_FILES),'$(DESTDIR)$(file)')
	@[ ! -d '$(DESTDIR)$(LIBDIR)/cmake/PlumbRT' ] || rmdir '$(DESTDIR)$(LIBDIR)/cmake/PlumbRT'

deb: all ## build a Debian package under build/ (needs dpkg-dev)
	@command -v dpkg-shlibdeps > /dev/null || { echo "dpkg-shlibdeps is missing: install the package dpkg-dev" >&2; exit 1; }
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install DESTDIR=$(BUILD)/deb/debian/plumbrt PREFIX=/usr \
	    LIBDIR=/usr/lib/$$($(CC) -print-multiarch)
	STRIP='$(STRIP)' runtime/package/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

check-symbols: $(SHARED_LIBRARY) ## fail if the exported symbols differ from runtime/package/symbols.txt
	@nm -D --defined-only $< | awk '{ print $$3 }' | LC_ALL=C sort | diff runtime/package/symbols.txt - || { \
	    echo "A line with < is a symbol that must not disappear. Add those with > to runtime/package/symbols.txt." >&2; \
	    exit 1; }
