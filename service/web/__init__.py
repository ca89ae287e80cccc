"""What every request passes through: access, its body, and errors as problem documents."""
