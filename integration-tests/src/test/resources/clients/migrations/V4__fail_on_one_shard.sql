ALTER TABLE visits ADD referrer text;
ALTER TABLE visits ADD CHECK (seconds < 100);
