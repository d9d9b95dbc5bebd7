//! A thin vCenter client.
