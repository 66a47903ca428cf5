"""What every package uses: errors, notes, threads, arrays and columns."""
