"""Packed training inside Seq2SeqTrainer."""
