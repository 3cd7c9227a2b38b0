"""The files without which the folder would not stand alone: the WSDLs with their imports, the overlay and plugins."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from os.path import normpath
from pathlib import Path

from bridge.backends.soap.auth.http_credentials import HttpCredentials
from bridge.backends.soap.wire.transport import HttpClient
from bridge.backends.soap.wsdl.documents import Documents, load_overlay, load_wsdls, overlay_locations
from bridge.backends.soap.wsdl.operations import read_each
from bridge.backends.soap.wsdl.sources import Sources, Unreadable, entry_location, is_remote, shown, zip_root
from bridge.errors import Json, UsageError
from bridge.settings import Settings
from bridge.settings.wire import plugin_file
from bridge.workbench.onboard.backend_kind import OnboardJob
from bridge.workbench.onboard.output.settings_merge import FlatSettings
from bridge.workbench.onboard.soap.wsdl_copy import file_names, relinked

CONTRACT, OVERLAY, PLUGINS = "contract", "overlay", "plugins"

_ONLY_WSDL = "service.wsdl"
_OVERLAY_KEY, _PLUGINS_KEY = ("backend", "overlay"), ("wire", "plugins")


class PinnedFiles:
    def __init__(self, job: OnboardJob) -> None:
        """Read them all, and write nothing. Raises `UsageError`."""
        self._job = job
        self.entries = list(dict.fromkeys(map(entry_location, job.sources)))
        self.trees: dict[str, Mapping[str, bytes]] = {}
        """The files for each folder within the output folder."""
        self.copied: FlatSettings = {}
        """The given settings that now name a copy."""
        settings = job.settings
        with closing(HttpCredentials(settings.but("backend", wsdl=self.entries)).client()) as http:
            sources = Sources(http, settings.limits, settings.backend.timeout)
            wsdls = self._pin_contract(sources)
            self._pin_overlay(sources, wsdls)
        self._pin_plugins()
        self.own_addresses = {
            address.get("location", "").strip()
            for documents in wsdls
            for root, _ in documents.definitions
            for address in root.iterfind("{*}service/{*}port/{*}address")
            if sources.is_local(documents.entry)
        }
        """The addresses in those WSDLs that came from the user's own disk."""

    def backend_settings(self) -> dict[str, Json]:
        """`wsdl` and, for the sources that have a URL, `live_wsdl`."""
        contract = self._job.folder.path / CONTRACT
        is_repinned = any(Path(each).resolve().parent == contract for each in self.entries)
        earlier = self._job.settings.backend.live_wsdls if is_repinned else []
        live = [shown(each) for each in dict.fromkeys([*earlier, *self.entries]) if is_remote(each)]
        named = {"wsdl": self._wsdls, "live_wsdl": live}
        return {key: values[0] if len(values) == 1 else values for key, values in named.items() if values}

    def in_folder(self) -> Settings:
        """The user's settings, on the files that the folder has once they are stored."""
        return self._settings_on({name: self._job.folder.path / name for name in self.trees})

    def previewed(self) -> Settings:
        """As `in_folder`, before anything is stored. Raises `UsageError`."""
        folder = self._job.folder
        places = {name: folder.preview_tree(name, files, self._job.scratch) for name, files in self.trees.items()}
        missing = [each for each in self._wsdls if not (places[CONTRACT].parent / each).exists()]
        if missing and not self._job.settings.backend.wsdl:
            raise UsageError(
                f"{folder.path / CONTRACT} has edits of yours, so it stays as it is, and it lacks {missing[0]}. "
                "Move that folder away, and put your corrections in an overlay."
            )
        return self._settings_on(places)

    def store(self) -> None:
        for name, files in self.trees.items():
            self._job.folder.write_tree(name, files)

    def _pin_contract(self, sources: Sources) -> list[Documents]:
        settings = self._job.settings
        wsdls = load_wsdls(self.entries, sources, overlay_locations(settings))
        if sources.zips:  # a vendor's kit often has WSDLs that offer nothing, and only in a zip are those passed over
            served = {documents.entry for documents, _ in read_each(self.entries, sources, settings)}
            wsdls = [each for each in wsdls if each.entry in served or not zip_root(each.entry)]
        entries = list(dict.fromkeys(documents.entry for documents in wsdls))
        documents = dict.fromkeys(location for each in wsdls for location in each.digests)
        fixed = {entries[0]: _ONLY_WSDL} if len(entries) == 1 else file_names(entries, {}, ".wsdl")
        names = file_names([*documents, *sources.unusable], fixed)
        # Among the files of several WSDLs, the search for an import that gives no location could find another's.
        self.trees[CONTRACT] = {
            names[each]: relinked(each, sources, names, locate_all=len(entries) > 1) for each in documents
        }
        self._wsdls = [f"{CONTRACT}/{names[entry]}" for entry in entries]
        return wsdls

    def _pin_overlay(self, sources: Sources, wsdls: Sequence[Documents]) -> None:
        given, settings = self._job.given.get(_OVERLAY_KEY), self._job.settings
        if not given or given != settings.backend.overlay or self._is_inside(given):
            return
        location, vendors = entry_location(given), {each for documents in wsdls for each in documents.digests}
        try:
            own = load_overlay(location, sources, vendors).digests
        except Unreadable as error:
            raise settings.mistake(_OVERLAY_KEY, f"cannot read {shown(location)}: {error}") from None
        names = dict.fromkeys(vendors, "") | file_names(own, {})  # a link to the vendor's files is never followed
        self.trees[OVERLAY] = {names[each]: relinked(each, sources, names) for each in own}
        self.copied[_OVERLAY_KEY] = f"{OVERLAY}/{names[location]}"

    def _pin_plugins(self) -> None:
        settings = self._job.settings
        if self._job.given.get(_PLUGINS_KEY) != settings.wire.plugins:
            return
        outside = [file for file in _plugin_files(settings) if not self._is_inside(file)]
        if not outside:
            return
        names = file_names(outside, {}, ".py")
        try:
            self.trees[PLUGINS] = {names[file]: Path(file).read_bytes() for file in outside}
        except OSError as error:
            raise settings.mistake(_PLUGINS_KEY, f"cannot read {error.filename}: {error.strerror}") from None
        parts = [entry.rpartition(":") for entry in settings.wire.plugins]
        self.copied[_PLUGINS_KEY] = [
            f"{PLUGINS}/{names[source]}:{name}" if source in names else f"{source}:{name}" for source, _, name in parts
        ]

    def _is_inside(self, location: str) -> bool:
        return not is_remote(location) and Path(normpath(location)).is_relative_to(self._job.folder.path)

    def _settings_on(self, places: Mapping[str, Path]) -> Settings:
        """`places` has the path of each tree. A `wsdl` that the user has edited wins, as it will in the server."""
        settings, folder = self._job.settings, self._job.folder.path

        def moved(location: str) -> str:
            relative = (
                Path(normpath(location)).relative_to(folder).as_posix() if self._is_inside(location) else location
            )
            tree, _, rest = relative.partition("/")
            return str(places[tree] / rest) if tree in places else location

        settings = settings.but("backend", wsdl=[moved(each) for each in settings.backend.wsdls or self._wsdls])
        if _OVERLAY_KEY in self.copied:
            settings = settings.but("backend", overlay=moved(self.copied[_OVERLAY_KEY]))
        if _PLUGINS_KEY in self.copied:
            settings = settings.but("wire", plugins=[moved(each) for each in self.copied[_PLUGINS_KEY]])
        return settings


def files_in_use(settings: Settings) -> list[Path]:
    """The local files of the contract, the overlay and the plugins."""
    overlays = overlay_locations(settings)
    with closing(HttpClient(settings.limits)) as http:
        sources = Sources(http, settings.limits, settings.backend.timeout, copies={})
        with suppress(Unreadable, UsageError):  # one that has a URL is fetched at each start
            load_wsdls([entry_location(each) for each in settings.backend.wsdls], sources, overlays)
        for overlay in overlays:
            with suppress(Unreadable):
                load_overlay(overlay, sources, ())
    documents = [each for each in (*sources.found, *sources.zips) if not zip_root(each)]
    return [Path(normpath(each)) for each in (*documents, *_plugin_files(settings))]


def _plugin_files(settings: Settings) -> list[str]:
    return list(dict.fromkeys(filter(None, map(plugin_file, settings.wire.plugins))))
