"""Where one installation keeps its settings and its state."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    config_dir: Path
    state_dir: Path

    @classmethod
    def find(cls, config_dir: str | None = None, state_dir: str | None = None) -> "Home":
        """The folders given, else `OATHKEEPER_HOME`, else the platform's."""
        chosen = os.environ.get("OATHKEEPER_HOME")
        config_dir, state_dir = config_dir or chosen, state_dir or chosen
        if not (config_dir and state_dir):
            import platformdirs

            config_dir = config_dir or platformdirs.user_config_dir("oathkeeper")
            state_dir = state_dir or platformdirs.user_state_dir("oathkeeper")
        return cls(Path(config_dir).expanduser().absolute(), Path(state_dir).expanduser().absolute())

    @property
    def config_file(self) -> Path:
        return self.config_dir / "config.json"

    @property
    def log_file(self) -> Path:
        return self.state_dir / "debug.log"

    @property
    def arguments(self) -> list[str]:
        """The options that make another oathkeeper process use this home, whatever its environment."""
        return ["--config-dir", str(self.config_dir), "--state-dir", str(self.state_dir)]
