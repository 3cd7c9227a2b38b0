"""Operations and types as plain data, and what follows from them: schemas, argument checks, examples. No I/O."""
